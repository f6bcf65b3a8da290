target_sources(pixlane PRIVATE calls.cpp lexer.cpp parser.cpp printer.cpp)
