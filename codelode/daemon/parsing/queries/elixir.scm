(call target: (identifier) @_keyword (arguments . (alias) @name) (#eq? @_keyword "defmodule")) @definition.module
(call target: (identifier) @_keyword (arguments . (alias) @name) (#eq? @_keyword "defprotocol")) @definition.interface
(call target: (identifier) @_keyword (arguments . (alias) @name) (#eq? @_keyword "defimpl")) @definition.implementation
(call
  target: (identifier) @_keyword
  (arguments . [
    (identifier) @name
    (call target: (identifier) @name)
    (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")])
  (#any-of? @_keyword "def" "defp" "defdelegate" "defn" "defnp")) @definition.function
(call
  target: (identifier) @_keyword
  (arguments . [
    (identifier) @name
    (call target: (identifier) @name)
    (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")])
  (#any-of? @_keyword "defmacro" "defmacrop" "defguard" "defguardp")) @definition.macro
(call
  target: (identifier) @_keyword (arguments . (string . (quoted_content) @name)) (do_block)
  (#eq? @_keyword "test")) @definition.function
(unary_operator
  operand: (call
    target: (identifier) @_keyword
    (arguments (binary_operator left: [
      (call target: (identifier) @name)
      (binary_operator left: (call target: (identifier) @name))])))
  (#any-of? @_keyword "callback" "macrocallback")) @definition.declaration
(unary_operator
  operand: (call
    target: (identifier) @_keyword
    (arguments (binary_operator left: [(identifier) @name (call target: (identifier) @name)])))
  (#any-of? @_keyword "type" "typep" "opaque")) @definition.type
((unary_operator operand: (call target: (identifier) @_keyword)) @doc (#any-of? @_keyword "doc" "typedoc"))
((unary_operator operand: (call target: (identifier) @_keyword)) @decorator
  (#any-of? @_keyword "spec" "impl" "deprecated" "tag"))
(comment) @comment
