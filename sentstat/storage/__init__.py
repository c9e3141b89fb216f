"""Our own files: safetensors formats, whole-or-nothing writes and downloads."""
