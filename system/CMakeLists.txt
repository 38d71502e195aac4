tannin_layer(system LINKS ${CMAKE_DL_LIBS})
