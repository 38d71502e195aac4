tannin_layer(analysis USES runtime)
