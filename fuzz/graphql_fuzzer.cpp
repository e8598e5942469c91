// Any bytes as GraphQL: they are refused, or give operations whose fields stand in the text and survive a comment.

#include "fuzz/target.h"
#include "grammar/graphql/operations.h"
#include "grammar/text/diagnostic.h"

void try_input(std::string_view input) {
  using namespace postern::grammar::graphql;
  const std::string text(input);
  std::vector<Operation> operations;
  try {
    operations = parse_operations(text);
  } catch (const postern::grammar::BadValue&) {
    return;
  }
  const std::vector<Operation> again = parse_operations("# mutation { x }\n" + text);
  require(!operations.empty() && again.size() == operations.size());
  for (std::size_t i = 0; i < operations.size(); ++i) {
    require(!operations[i].root_fields.empty() && operations[i].root_fields == again[i].root_fields);
    for (const std::string& field : operations[i].root_fields) require(text.find(field) != std::string::npos);
  }
}
