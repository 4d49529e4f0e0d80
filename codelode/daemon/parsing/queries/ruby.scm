(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.method
(class name: [(constant) @name (scope_resolution scope: (_) @scope name: (_) @name)]) @definition.class
(module name: [(constant) @name (scope_resolution scope: (_) @scope name: (_) @name)]) @definition.module
(assignment left: (constant) @name) @definition.constant
(comment) @comment
