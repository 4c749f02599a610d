tapegrad_layer(ops USES autograd)
