(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.declaration
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.declaration
(mod_item name: (_) @name body: (_)) @definition.module
(impl_item type: [
  (generic_type type: (_) @name)
  (reference_type type: [(type_identifier) @name (primitive_type) @name (generic_type type: (_) @name)])
  (dynamic_type trait: (_) @name)]) @definition.implementation
(impl_item type: [
  (type_identifier) (scoped_type_identifier) (primitive_type) (array_type) (tuple_type) (unit_type) (pointer_type)
] @name) @definition.implementation
(macro_definition name: (_) @name) @definition.macro
(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.variable
((attribute_item (attribute (identifier) @_attribute)) . (macro_definition) @flag.exported
  (#eq? @_attribute "macro_export"))
(impl_item trait: (_) body: (declaration_list (function_item) @flag.exported))
[(line_comment !inner) (block_comment !inner)] @comment
(attribute_item) @decorator
