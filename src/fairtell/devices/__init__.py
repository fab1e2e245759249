"""Starting MindSpore on a CPU, GPU or Ascend, alone or with other workers."""
