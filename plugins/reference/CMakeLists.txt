tannin_plugin(reference)
