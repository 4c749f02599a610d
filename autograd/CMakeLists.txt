tapegrad_layer(autograd USES kernels)
