(module body: (body_statement (method name: (_) @name) @definition.method))
(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.method
(class name: (_) @name) @definition.class
(module name: (_) @name) @definition.module
(assignment left: (constant) @name) @definition.constant
; A bare `private` applies to the instance methods after it, and to nothing else.
(body_statement (identifier) @hides (#any-of? @hides "private" "protected"))
(body_statement (identifier) @shows (#eq? @shows "public"))
[(singleton_method) (class) (module) (assignment left: (constant))] @flag.public
(comment) @comment
