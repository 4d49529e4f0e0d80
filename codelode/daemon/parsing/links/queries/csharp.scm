[(method_declaration) (constructor_declaration) (destructor_declaration) (operator_declaration) (indexer_declaration)
 (conversion_operator_declaration) (local_function_statement) (lambda_expression) (anonymous_method_expression)
 (accessor_declaration)] @scope.function
[(method_declaration returns: (_) @returns) (local_function_statement type: (_) @returns)] @scope.function
[(class_declaration) (record_declaration) (struct_declaration) (interface_declaration) (enum_declaration)] @scope.type
(_ (base_list [(identifier) @base (qualified_name) @base (generic_name) @base
               (primary_constructor_base_type type: (_) @base)])) @scope.type
(namespace_declaration name: (_) @label body: (_) @scope.namespace)
(file_scoped_namespace_declaration name: (_) @package)
[(block) (for_statement) (foreach_statement) (using_statement) (catch_clause) (switch_section)] @scope.block

(using_directive name: (_) @bind @imported (_) @value .)
(using_directive !name (_) @wildcard)
(type_parameter name: (_) @type_parameter)
(variable_declaration type: (_) @type (variable_declarator name: (_) @bind))
(variable_declarator name: (_) @bind (_) @value .)
(foreach_statement type: (_) @type left: (identifier) @bind right: (_) @each)
[(parameter type: (_) @type name: (_) @bind) (parameter name: (_) @bind) (implicit_parameter) @bind
 (property_declaration type: (_) @type name: (_) @bind) (declaration_expression type: (_) @type name: (_) @bind)
 (declaration_pattern type: (_) @type name: (_) @bind) (catch_declaration type: (_) @type name: (_) @bind)]
(argument name: (_) @skip)
(initializer_expression (assignment_expression left: (identifier) @guess))

(invocation_expression function: (_) @of) @call
(object_creation_expression type: (_) @of) @new
(constructor_initializer ["base" "this"] @of) @call
[(member_access_expression expression: _ @of name: [(identifier) @field (generic_name (identifier) @field)])
 (qualified_name qualifier: (_) @of name: [(identifier) @field (generic_name (identifier) @field)])] @member
(conditional_access_expression condition: (_) @of [
  (member_binding_expression name: [(identifier) @field (generic_name (identifier) @field)]) @member
  (invocation_expression function: (member_binding_expression name: (identifier) @field) @member)])
(member_binding_expression "." @of name: [(identifier) @field (generic_name (identifier) @field)]) @member
(generic_name (identifier) @of (type_argument_list (_) @argument)) @generic
[(cast_expression type: (_) @of) (as_expression right: (_) @of)] @cast
(element_access_expression expression: (_) @of) @element
(array_type type: (_) @of) @list
[(parenthesized_expression (_) @of) (await_expression (_) @of) (nullable_type type: (_) @of)
 (postfix_unary_expression (_) @of) (binary_expression left: (_) @of operator: "??")
 (conditional_expression consequence: (_) @of) (conditional_expression alternative: (_) @of)] @same
[(identifier) "this" "base"] @name
