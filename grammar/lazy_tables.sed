# Since C++20 a u8"" literal is not an array of char.
s/u8"/"/g
# The generated code unpacks its tables before `main`, in every command. This leaves that to the first parse.
/::Initializer [A-Za-z]*::_init;/d
s/^  _interpreter = new /  static const Initializer once;\n&/
# The tables were made by this build, so checking them at each start would only cost time.
s/^  atn::ATNDeserializer deserializer;/  atn::ATNDeserializationOptions options;\n  options.setVerifyATN(false);\n  atn::ATNDeserializer deserializer(options);/
