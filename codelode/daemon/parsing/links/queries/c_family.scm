; What C and C++ share. A declarator captured as @bind stands for the name inside it.
(function_definition) @scope.function
(function_definition type: (_) @returns) @scope.function
(declaration type: (_) @returns declarator: [
  (function_declarator declarator: (identifier)) (pointer_declarator declarator: (function_declarator))]) @scope.function
[(struct_specifier body: (_) @scope.type) (union_specifier body: (_) @scope.type)]
[(compound_statement) (for_statement)] @scope.block
(preproc_include path: (string_literal (string_content) @module))
[(preproc_def value: (_) @opaque) (preproc_function_def value: (_) @opaque)]
(preproc_params (identifier) @skip)

(type_definition type: (_) @value declarator: (_) @bind)
(declaration type: (_) @type declarator: [
  (identifier) (init_declarator) (array_declarator) (pointer_declarator declarator: [(identifier) (pointer_declarator)])
  (function_declarator declarator: (parenthesized_declarator))] @bind)
(field_declaration type: (_) @type declarator: (_) @bind)
(parameter_declaration type: (_) @type declarator: (_) @bind)
(enumerator name: (_) @skip)
; Where a macro has derailed the parser, a call looks like a declaration.
(function_declarator declarator: (identifier) @guess.called)
(ERROR (identifier) @guess.called . "(")

(call_expression function: (_) @of) @call
(field_expression argument: (_) @of field: (field_identifier) @field) @member
(cast_expression type: (_) @of) @cast
(subscript_expression argument: (_) @of) @inside
[(parenthesized_expression (_) @of) (pointer_expression argument: (_) @of) (type_descriptor type: (_) @of)
 (struct_specifier name: (_) @of) (union_specifier name: (_) @of)
 (conditional_expression consequence: (_) @of) (conditional_expression alternative: (_) @of)] @same
[(identifier) (type_identifier)] @name
