; What C and C++ share. A declarator captured as @name stands for the name inside it.
(function_definition
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list
      . (parameter_declaration type: (_) @scope) . (parameter_declaration type: (_) @name) .))
  (#match? @_macro "^(TYPED_)?TEST(_[FP])?$")) @definition.function
((function_definition
  declarator: (function_declarator
    declarator: (identifier) @ignore parameters: (parameter_list . (_) . (_) .)))
  (#match? @ignore "^(TYPED_)?TEST(_[FP])?$"))
; What is left of a statement when a macro has derailed the parser.
((function_declarator declarator: (identifier) @ignore) (#any-of? @ignore "if" "for" "while" "switch" "catch"))
(function_definition declarator: [(function_declarator) (pointer_declarator)] @name) @definition.function
(declaration declarator: [
  (function_declarator)
  (pointer_declarator declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))])
] @name) @definition.declaration
(type_definition type: (struct_specifier body: (_)) declarator: (type_identifier) @name) @definition.struct
(type_definition type: (enum_specifier body: (_)) declarator: (type_identifier) @name) @definition.enum
(type_definition declarator: (_) @name) @definition.type
; A typedef with the same name as its tag is one definition.
((type_definition type: (_ name: (type_identifier) @ignore body: (_)) declarator: (type_identifier) @_alias)
  (#eq? @ignore @_alias))
(struct_specifier name: (_) @name body: (_)) @definition.struct
(union_specifier name: (_) @name body: (_)) @definition.struct
(enum_specifier name: (_) @name body: (_)) @definition.enum
(preproc_def name: (_) @name value: (_)) @definition.macro
(preproc_function_def name: (_) @name) @definition.macro
(declaration declarator: (init_declarator) @name) @definition.variable
(comment) @comment
