tannin_layer(system LINKS ${CMAKE_DL_LIBS})

# See heap.hpp.
target_link_options(tannin PRIVATE LINKER:--wrap=_Znwm,--wrap=_ZdlPvm)
