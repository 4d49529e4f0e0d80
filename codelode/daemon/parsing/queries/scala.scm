(class_definition name: (_) @name) @definition.class
(object_definition name: (_) @name) @definition.class
(trait_definition name: (_) @name) @definition.trait
(enum_definition name: (_) @name) @definition.enum
(function_definition name: (_) @name) @definition.function
(function_declaration name: (_) @name) @definition.declaration
(type_definition name: (_) @name) @definition.type
(given_definition name: (_) @name) @definition.implementation
(template_body [(val_definition pattern: (identifier) @name) (var_definition pattern: (identifier) @name)] @definition.variable)
(compilation_unit (val_definition pattern: (identifier) @name) @definition.variable)
(val_declaration name: (_) @name) @definition.declaration
(function_declaration) @flag.abstract
[(comment) (block_comment)] @comment
