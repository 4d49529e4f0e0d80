; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(class name: (_) @name) @definition.class
(method_definition name: (_) @name) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(variable_declarator name: (identifier) @name value: (class !name)) @definition.class
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition.method
(assignment_expression
  left: (member_expression property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]
  (#not-eq? @name "exports")) @definition.function
(assignment_expression
  left: (member_expression property: (property_identifier) @_target)
  right: (function_expression name: (_) @name) @definition.function
  (#eq? @_target "exports"))
(arguments (function_expression name: (_) @name) @definition.function)
(return_statement (function_expression name: (_) @name) @definition.function)
(export_statement (_ (variable_declarator
  name: (identifier) @name
  value: [(object) (array) (call_expression) (new_expression) (string) (template_string) (number) (regex)
          (binary_expression) (identifier) (member_expression) (true) (false)]) @definition.variable))
(program (lexical_declaration (variable_declarator
  name: (identifier) @name
  value: [(object) (array) (call_expression) (new_expression) (string) (template_string) (number) (regex)
          (binary_expression) (true) (false)] @_value) @definition.variable)
  (#not-match? @_value "^require\\("))
(comment) @comment
(decorator) @decorator
(export_statement !source (export_clause (export_specifier name: (identifier) @export)))
(export_statement value: (identifier) @export)
