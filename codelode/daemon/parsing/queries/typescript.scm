(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(type_alias_declaration name: (_) @name) @definition.type
(enum_declaration name: (_) @name) @definition.enum
(internal_module name: (_) @name) @definition.module
(function_signature name: (_) @name) @definition.declaration
(method_signature name: (_) @name) @definition.declaration
(abstract_method_signature name: (_) @name) @definition.declaration
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(as_expression [(object) (array)]) (satisfies_expression [(object) (array)])]) @definition.variable
