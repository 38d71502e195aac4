find_package(pugixml REQUIRED)

tannin_layer(frontend USES ir LINKS pugixml::pugixml)
