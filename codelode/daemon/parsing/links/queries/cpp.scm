(lambda_expression) @scope.function
(field_declaration type: (_) @returns declarator: [
  (function_declarator) (pointer_declarator declarator: (function_declarator))
  (reference_declarator (function_declarator))]) @scope.function
(class_specifier body: (_) @scope.type)
(_ (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base) body: (_) @scope.type)
(namespace_definition name: (_) @label @skip body: (_) @scope.namespace)
[(for_range_loop) (catch_clause) (template_argument_list)] @scope.block
(function_declarator declarator: (qualified_identifier scope: (_) @qualifies) @qualified)
(function_declarator declarator: (qualified_identifier name: (qualified_identifier scope: (_) @qualifies)) @qualified)
(function_declarator declarator: (qualified_identifier name: [(identifier) @skip (_ name: (identifier) @skip)]))

(using_declaration "namespace" (_) @wildcard)
(using_declaration . "using" . (qualified_identifier name: [(identifier) @bind @value (_ name: (identifier) @bind @value)]) @imported)
(alias_declaration name: (_) @bind type: (_) @value)
(namespace_alias_definition name: (_) @bind (_) @value .)
(type_parameter_declaration (type_identifier) @skip)
(declaration declarator: (init_declarator value: (_) @value) @bind)
(for_range_loop type: (_) @type declarator: (_) @bind right: (_) @each)
(optional_parameter_declaration type: (_) @type declarator: (_) @bind)
(declaration type: (_) @of declarator: (init_declarator value: [(argument_list) (initializer_list)])) @new

(new_expression type: (_) @of) @new
; The grammar nests `a::b::c` to the right, so what follows a `::` is read under the prefix before it.
(qualified_identifier scope: (_) @prefix name: (_) @of @scope.prefix) @same
(field_expression argument: (_) @of field: (template_method name: (_) @field)) @member
[(template_type name: (_) @of arguments: (template_argument_list (_) @argument))
 (template_function name: (_) @of arguments: (template_argument_list (_) @argument))] @generic
(qualified_identifier !scope name: (_) @of) @same
[(namespace_identifier) (this)] @name
((field_initializer (field_identifier) @guess.called) (#match? @guess.called "^[A-Z]"))
