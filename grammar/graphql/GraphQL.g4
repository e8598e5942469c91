// The documents that a GraphQL client sends. Text that servers split into tokens differently is a syntax error.
grammar GraphQL;

document   : (operation | definition)+ EOF ;
operation  : (description? type = (QUERY | MUTATION | SUBSCRIPTION) name? variables? directive*)? selections ;
definition : description? FRAGMENT fragmentName ON name directive* selections ;

selections : OPEN_BRACE (field | '...' (spread | inlined))+ CLOSE_BRACE ;
field      : name (':' name)? arguments? directive* selections? ;
spread     : fragmentName directive* ;
inlined    : (ON name)? directive* selections ;

variables  : OPEN_PAREN (description? '$' name ':' valueType ('=' value)? directive*)+ CLOSE_PAREN ;
valueType  : (name | OPEN_BRACKET valueType CLOSE_BRACKET) '!'? ;
directive  : '@' name arguments? ;
arguments  : OPEN_PAREN (name ':' value)+ CLOSE_PAREN ;
value      : '$'? name | NUMBER | STRING | BLOCK
           | OPEN_BRACKET value* CLOSE_BRACKET
           | OPEN_BRACE (name ':' value)* CLOSE_BRACE ;

description  : STRING | BLOCK ;
fragmentName : NAME | QUERY | MUTATION | SUBSCRIPTION | FRAGMENT ;
name         : NAME | QUERY | MUTATION | SUBSCRIPTION | FRAGMENT | ON ;

OPEN_BRACE    : '{' ;
OPEN_BRACKET  : '[' ;
OPEN_PAREN    : '(' ;
CLOSE_BRACE   : '}' ;
CLOSE_BRACKET : ']' ;
CLOSE_PAREN   : ')' ;

QUERY        : 'query' ;
MUTATION     : 'mutation' ;
SUBSCRIPTION : 'subscription' ;
FRAGMENT     : 'fragment' ;
ON           : 'on' ;

NAME   : [_A-Za-z] [_0-9A-Za-z]* ;
NUMBER : '-'? [0-9]+ ('.' [0-9]+)? ([eE] [+\-]? [0-9]+)? ;
STRING : '"' (~["\\\r\n] | '\\' ["\\/bfnrtu])* '"' ;
BLOCK  : '"""' ('"'? '"'? (~["\\] | ('\\' '"'? '"'?)* '\\' ('"""' | '"'? '"'? ~["\\])))* '"""' ;
// Without it, a block that does not end would be read as an empty string and the start of another.
UNCLOSED_BLOCK : '"""' ;

// Servers disagree on whether a lone carriage return or a Unicode line break ends a comment, so those are stray.
COMMENT : '#' ~[\u0000-\u0008\u000A-\u001F\u0085\u2028\u2029]* -> skip ;
SPACE   : ([ \t\n,\uFEFF] | '\r\n')+ -> skip ;
STRAY   : . ;
