tapegrad_layer(optim USES autograd)
