add_library(pugixml STATIC ${PIXLANE_TOOLCHAINS}/sources/pugixml/src/pugixml.cpp)
add_library(pugixml::pugixml ALIAS pugixml)
target_include_directories(pugixml SYSTEM PUBLIC ${PIXLANE_TOOLCHAINS}/sources/pugixml/src)
set(pugixml_FOUND ON)
