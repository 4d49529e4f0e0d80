(function_definition declarator: [(reference_declarator) (operator_cast) (qualified_identifier)] @name) @definition.function
(class_specifier name: (_) @name body: (_)) @definition.class
(field_declaration declarator: [
  (function_declarator declarator: [(field_identifier) (operator_name)])
  (pointer_declarator declarator: (function_declarator))
  (reference_declarator (function_declarator))
] @name) @definition.declaration
(declaration declarator: (reference_declarator (function_declarator)) @name) @definition.declaration
(alias_declaration name: (_) @name) @definition.type
(concept_definition name: (_) @name) @definition.type
(template_declaration (_) @body .) @header
(field_declaration declarator: (function_declarator) default_value: (number_literal)) @flag.abstract
(function_definition (pure_virtual_clause)) @flag.abstract
(class_specifier body: (field_declaration_list "{" @hides))
(access_specifier ["private" "protected"]) @hides
(access_specifier "public") @shows
; Outside a class, static means local to the file.
(translation_unit (_ (storage_class_specifier "static")) @flag.private)
(declaration_list (_ (storage_class_specifier "static")) @flag.private)
(preproc_ifdef (_ (storage_class_specifier "static")) @flag.private)
(namespace_definition !name body: (declaration_list (_) @flag.private))
