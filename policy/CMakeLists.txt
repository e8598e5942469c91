postern_library(policy postern_grammar nlohmann_json::nlohmann_json dep::url dep::sodium dep::psl)

postern_embed(postern_policy shipped.inc std/*.gate "std:" NAME_WE)
