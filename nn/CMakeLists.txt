tapegrad_layer(nn USES ops)
