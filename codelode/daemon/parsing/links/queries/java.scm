[(method_declaration) (constructor_declaration) (compact_constructor_declaration) (lambda_expression)] @scope.function
(method_declaration type: (_) @returns) @scope.function
[(class_declaration) (record_declaration) (interface_declaration) (enum_declaration) (annotation_type_declaration)] @scope.type
(_ [(superclass (_) @base) (super_interfaces (type_list (_) @base)) (extends_interfaces (type_list (_) @base))]) @scope.type
(object_creation_expression type: (_) @base (class_body) @scope.type)
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block)] @scope.block
(package_declaration [(identifier) (scoped_identifier)] @package)

(import_declaration [(identifier) (scoped_identifier)] @wildcard (asterisk))
(import_declaration (scoped_identifier name: (_) @bind @imported) @value .)
(type_parameter (type_identifier) @type_parameter (type_bound . (_) @value))
(type_parameter . (type_identifier) @type_parameter)
((_ type: (_) @type declarator: (variable_declarator name: (_) @bind)) (#not-eq? @type "var"))
(variable_declarator name: (_) @bind value: (_) @value)
((enhanced_for_statement type: (_) @type name: (_) @bind) (#not-eq? @type "var"))
(enhanced_for_statement name: (_) @bind value: (_) @each)
[(formal_parameter type: (_) @type name: (_) @bind) (resource type: (_) @type name: (_) @bind)
 (catch_formal_parameter (catch_type . (_) @type) name: (_) @bind) (instanceof_expression right: (_) @type name: (_) @bind)
 (lambda_expression parameters: (identifier) @bind) (inferred_parameters (identifier) @bind)
 (spread_parameter (variable_declarator name: (_) @bind))]
(enum_declaration name: (_) @type body: (enum_body (enum_constant name: (_) @bind)))
(element_value_pair key: (_) @skip)

(method_invocation object: (_) @of name: (_) @field) @send
(method_invocation !object name: (_) @field) @send
(object_creation_expression type: (_) @of) @new
(explicit_constructor_invocation constructor: (_) @of) @call
(field_access object: (_) @of field: (identifier) @field) @member
[(scoped_identifier scope: (_) @of name: (_) @field) (scoped_type_identifier . (_) @of (type_identifier) @field .)
 (method_reference . (_) @of (identifier) @field .)] @member
(generic_type . (_) @of (type_arguments (_) @argument)) @generic
(cast_expression type: (_) @of) @cast
(array_access array: (_) @of) @element
(array_type element: (_) @of) @list
[(parenthesized_expression (_) @of) (generic_type . (_) @of) (wildcard (_) @of .) (field_access object: (_) @of field: (this))
 (ternary_expression consequence: (_) @of) (ternary_expression alternative: (_) @of)] @same
(string_literal) @foreign
[(identifier) (type_identifier) (this) (super)] @name
