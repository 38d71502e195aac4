tannin_layer(runtime USES frontend passes LINKS Threads::Threads)
