(translation_unit (declaration declarator: [(identifier) (array_declarator) (pointer_declarator)] @name) @definition.variable)
