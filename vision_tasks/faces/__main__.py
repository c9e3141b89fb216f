from vision_tasks.launch import launch

launch("vision_tasks.faces")
