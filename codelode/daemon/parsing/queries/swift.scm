(class_declaration declaration_kind: "struct" name: (_) @name) @definition.struct
(class_declaration declaration_kind: "enum" name: (_) @name) @definition.enum
(class_declaration declaration_kind: "extension" name: (_) @name) @definition.implementation
(class_declaration name: (type_identifier) @name) @definition.class
(protocol_declaration name: (_) @name) @definition.interface
(function_declaration "func" . _ @name) @definition.function
(protocol_function_declaration "func" . _ @name) @definition.declaration
(init_declaration "init" @name) @definition.method
(deinit_declaration "deinit" @name) @definition.method
(subscript_declaration "subscript" @name) @definition.method
(typealias_declaration "typealias" . (type_identifier) @name) @definition.type
(class_body (property_declaration (pattern (simple_identifier) @name)) @definition.field)
(enum_class_body (property_declaration (pattern (simple_identifier) @name)) @definition.field)
(source_file (property_declaration (pattern (simple_identifier) @name)) @definition.variable)
(protocol_property_declaration (pattern (simple_identifier) @name)) @definition.declaration
(function_declaration "async") @flag.async
(protocol_function_declaration "async") @flag.async
[(comment) (multiline_comment)] @comment
