[(function_signature) (method_signature) (abstract_method_signature) (function_type) (constructor_type) (call_signature)
 (construct_signature)] @scope.function
([(function_declaration return_type: (_) @returns) (function_expression return_type: (_) @returns)
  (arrow_function return_type: (_) @returns) (method_definition return_type: (_) @returns)
  (function_signature return_type: (_) @returns) (method_signature return_type: (_) @returns)
  (abstract_method_signature return_type: (_) @returns) (function_type return_type: (_) @returns)
  (call_signature return_type: (_) @returns)] @scope.function)
[(abstract_class_declaration) (interface_declaration) (enum_declaration) (type_alias_declaration)] @scope.type
(_ (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)])) @scope.type
(interface_declaration (extends_type_clause type: (_) @base)) @scope.type
(object_type) @scope.object
(internal_module body: (_) @scope.module)
(method_signature ["get" "set"] name: (_) @getter)

(import_require_clause (identifier) @bind @imported source: (string (string_fragment) @of @module)) @value @default
(type_parameter name: (_) @type_parameter constraint: (constraint (_) @value))
(type_parameter name: (_) @type_parameter)
(type_alias_declaration name: (_) @bind value: (_) @value)
(variable_declarator name: (identifier) @bind type: (_) @type)
[(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @attach type: (_) @type)
 (optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @attach type: (_) @type)]
[(required_parameter pattern: (identifier) @bind type: (_) @type) (required_parameter pattern: (identifier) @bind)
 (optional_parameter pattern: (identifier) @bind type: (_) @type) (optional_parameter pattern: (identifier) @bind)]
(required_parameter pattern: (object_pattern (shorthand_property_identifier_pattern) @bind @key) type: (_) @type)
(public_field_definition name: (_) @bind type: (_) @type)
(public_field_definition name: (_) @bind value: (_) @value)
(property_signature name: (_) @bind type: (_) @type)
(index_signature name: (_) @skip)

(call_expression function: (parenthesized_expression (as_expression . (_) @of))) @call
(new_expression constructor: (parenthesized_expression (as_expression . (_) @of))) @new
(nested_type_identifier module: (_) @of name: (_) @field) @member
(nested_identifier object: (_) @of property: (_) @field) @member
(generic_type name: (_) @of type_arguments: (type_arguments (_) @argument)) @generic
(as_expression . (_) @of "const") @same
(as_expression (_) (_) @of .) @cast
(type_query (_) @of) @typeof
(lookup_type . (_) @of (literal_type (string) @field)) @member
[(type_annotation (_) @of) (union_type (_) @of) (intersection_type (_) @of) (parenthesized_type (_) @of)
 (readonly_type (_) @of) (non_null_expression (_) @of) (satisfies_expression . (_) @of)
 (instantiation_expression . (_) @of) (literal_type (_) @of)] @same
(array_type (_) @of) @list
[(type_identifier) (this_type)] @name
