tannin_layer(passes USES ir)
