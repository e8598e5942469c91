file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
postern_join(sources)
add_library(postern_hub_server STATIC ${sources})
target_link_libraries(postern_hub_server PUBLIC postern_gateway PRIVATE ${pq_LIBRARY} ${fido2_LIBRARY})
target_include_directories(postern_hub_server SYSTEM PRIVATE ${pq_INCLUDE_DIR})

postern_embed(postern_hub_server migrations.inc migrations/*.sql "" NAME_WE)
postern_embed(postern_hub_server hub_assets.inc page/assets/* "" NAME)
