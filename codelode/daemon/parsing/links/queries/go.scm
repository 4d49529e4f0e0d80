[(function_declaration) (method_declaration) (func_literal) (method_elem) (function_type)] @scope.function
(_ result: [(parameter_list . (parameter_declaration type: (_) @returns)) (_simple_type) @returns]) @scope.function
[(struct_type) (interface_type)] @scope.type
(struct_type (field_declaration_list (field_declaration !name type: (_) @base))) @scope.type
(interface_type (type_elem (_) @base)) @scope.type
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement) (expression_case)
 (type_case) (communication_case) (default_case)] @scope.block
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @qualifies)) name: (_) @qualified)

(import_spec name: (package_identifier) @bind @imported path: (_) @value @module)
(import_spec name: (dot) path: (_) @wildcard @module)
(import_spec !name path: (_) @bind @value @module @imported)
(type_alias name: (_) @bind type: (_) @value)
(type_spec name: (_) @bind type: [(slice_type) (map_type) (function_type)] @value)
(type_parameter_declaration name: (_) @type_parameter type: (type_constraint (_) @value))
[(parameter_declaration name: (_) @bind type: (_) @type) (field_declaration name: (_) @bind type: (_) @type)
 (var_spec name: (identifier) @bind type: (_) @type) (const_spec name: (identifier) @bind type: (_) @type)]
(field_declaration !name type: [(type_identifier) @bind @value (qualified_type name: (_) @bind)] @type)
(var_spec . name: (identifier) @bind value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (identifier) @bind) right: (expression_list . (_) @value))
(range_clause left: (expression_list (_) (identifier) @bind) right: (_) @each)
[(short_var_declaration left: (expression_list (identifier) @bind)) (range_clause left: (expression_list (identifier) @bind))
 (var_spec name: (identifier) @bind) (const_spec name: (identifier) @bind) (variadic_parameter_declaration name: (_) @bind)
 (type_switch_statement alias: (expression_list (identifier) @bind))
 (receive_statement left: (expression_list (identifier) @bind))]
(package_clause (_) @skip)
(keyed_element . (literal_element (identifier) @guess))

((call_expression function: (identifier) @_name arguments: (argument_list . (_) @of)) @cast (#any-of? @_name "new" "make"))
(call_expression function: (_) @of) @call
(composite_literal type: (_) @of) @cast
(type_assertion_expression type: (_) @of) @cast
(selector_expression operand: (_) @of field: (_) @field) @member
(qualified_type package: (_) @of name: (_) @field) @member
(index_expression operand: (_) @of) @inside
[(pointer_type (_) @of) (parenthesized_expression (_) @of) (parenthesized_type (_) @of) (generic_type type: (_) @of)
 (unary_expression operand: (_) @of) (slice_expression operand: (_) @of)] @same
[(slice_type element: (_) @of) (array_type element: (_) @of) (map_type value: (_) @of) (channel_type value: (_) @of)] @list
[(identifier) (type_identifier) (package_identifier)] @name
