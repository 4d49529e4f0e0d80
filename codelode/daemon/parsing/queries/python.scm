(function_definition name: (identifier) @name) @definition.function
(class_definition name: (identifier) @name) @definition.class
(module (expression_statement (assignment left: (identifier) @name) @definition.variable))
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type
(comment) @comment
(decorator) @decorator
(decorated_definition
  (decorator) @_decorator definition: (_) @flag.abstract
  (#match? @_decorator "^@(abc\\.)?abstract"))
