"""Makes the weights in `src/fairtell/opinions/`. It needs PyTorch and transformers."""
