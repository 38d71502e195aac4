tannin_layer(ir USES system)
