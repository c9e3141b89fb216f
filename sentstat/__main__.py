"""`python -m sentstat`, which is also how `torchrun` starts training."""

from sentstat.cli.main import main

main()
