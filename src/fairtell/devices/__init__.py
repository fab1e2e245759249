"""Starting MindSpore on a CPU, GPU or Ascend, alone or with other workers."""

IS_CHILD = "FAIRTELL_CHILD"  # in the environment of a process that fairtell has started
