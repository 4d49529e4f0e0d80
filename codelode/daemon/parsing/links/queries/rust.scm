[(function_item) (function_signature_item) (closure_expression)] @scope.function
[(function_item return_type: (_) @returns) (function_signature_item return_type: (_) @returns)] @scope.function
[(struct_item) (union_item) (enum_item) (trait_item)] @scope.type
(impl_item type: (_) @extends) @scope.type
(impl_item trait: (_) @base) @scope.type
(trait_item bounds: (trait_bounds (_) @base)) @scope.type
(mod_item body: (_) @scope.module)
[(block) (for_expression) (match_arm) (if_expression) (while_expression)] @scope.block
(scoped_use_list path: (_) @prefix list: (_) @scope.prefix)

(mod_item name: (_) @bind @value @module !body)
[(crate) (super)] @module
[(scoped_identifier path: (self) @module) (scoped_use_list path: (self) @module) (use_wildcard (self) @module)]
(use_declaration argument: (scoped_identifier name: (_) @bind @imported) @value)
(use_list [(identifier) @bind @value (scoped_identifier name: (_) @bind) @value] @imported)
(scoped_use_list path: [(identifier) @bind (scoped_identifier name: (_) @bind)] @value @imported list: (use_list (self)))
(use_as_clause path: (_) @value alias: (_) @bind @imported)
(use_wildcard (_) @wildcard)

(type_item name: (_) @bind type: (_) @value)
(type_parameter name: (_) @type_parameter bounds: (_) @value)
(where_predicate left: (type_identifier) @type_parameter bounds: (_) @value)
(type_parameter name: (_) @type_parameter)
(let_declaration pattern: (identifier) @bind type: (_) @type)
(let_declaration pattern: (identifier) @bind value: (_) @value)
[(let_condition pattern: (tuple_struct_pattern type: (_) @_variant (identifier) @bind .) value: (_) @each)
 (let_declaration pattern: (tuple_struct_pattern type: (_) @_variant (identifier) @bind .) value: (_) @each)
 (for_expression pattern: (identifier) @bind value: (_) @each)]
[(parameter pattern: (identifier) @bind type: (_) @type) (field_declaration name: (_) @bind type: (_) @type)
 (const_item name: (_) @bind type: (_) @type) (static_item name: (_) @bind type: (_) @type)]
([(let_declaration pattern: (identifier) @bind) (closure_parameters (identifier) @bind) (tuple_pattern (identifier) @bind)
  (tuple_struct_pattern type: (_) (identifier) @bind) (mut_pattern (identifier) @bind) (ref_pattern (identifier) @bind)
  (reference_pattern (identifier) @bind) (field_pattern name: (shorthand_field_identifier) @bind)]
  (#match? @bind "^[a-z_]"))
[(enum_variant name: (_) @skip) (attribute (identifier) @skip) (lifetime (identifier) @skip)]

; The arguments of a macro are only tokens.
((token_tree ["." "::"] . (identifier) @guess.called . (token_tree . "(")))
((token_tree ["." "::"] . (identifier) @guess))
(token_tree (identifier) @of . (token_tree . "(") @call)
(macro_invocation macro: (_) @of) @call

((call_expression function: (field_expression value: (_) @of field: (_) @_name)) @inside
  (#any-of? @_name "unwrap" "expect" "lock" "borrow" "borrow_mut"))
((call_expression function: (field_expression value: (_) @of field: (_) @_name)) @same
  (#any-of? @_name "clone" "as_ref" "as_mut" "iter" "iter_mut" "into_iter"))
((call_expression function: (scoped_identifier) @_name arguments: (arguments . (_) @of)) @same
  (#any-of? @_name "Box::new" "Rc::new" "Arc::new"))
(call_expression function: (_) @of) @call
(struct_expression name: (_) @of) @cast
[(field_expression value: (_) @of field: (field_identifier) @field) (scoped_identifier path: (_) @of name: (_) @field)
 (scoped_type_identifier path: (_) @of name: (_) @field)] @member
(generic_type type: (_) @of type_arguments: (type_arguments (_type) @argument)) @generic
(try_expression (_) @of) @inside
(index_expression . (_) @of) @element
(array_type element: (_) @of) @list
[(reference_type type: (_) @of) (pointer_type type: (_) @of) (dynamic_type trait: (_) @of) (abstract_type trait: (_) @of)
 (generic_type type: (_) @of) (generic_function function: (_) @of) (generic_type_with_turbofish type: (_) @of)
 (trait_bounds (_type) @of) (reference_expression value: (_) @of) (unary_expression (_) @of)
 (parenthesized_expression (_) @of) (await_expression (_) @of)] @same
[(identifier) (type_identifier) (self)] @name
