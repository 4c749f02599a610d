tapegrad_layer(inference USES tasks)
