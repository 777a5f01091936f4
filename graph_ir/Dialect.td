include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/Properties.td"
include "mlir/IR/RegionKindInterface.td"

def Onnx_Dialect : Dialect {
  let name = "onnx";
  let cppNamespace = "::tidy::ir";
  let summary = "A model's graph, in a form that follows ONNX's";
  let description = [{
    The dialect holds any file that parses, including cycles, undefined names and operators that
    nobody has heard of: judging them is left to the analyses.

    Whatever a protobuf message holds beyond the fields modelled here (doc strings, metadata,
    fields of a later IR version) stays in a `rest` attribute, still encoded. Export starts from it.

    A graph of PyTorch's operators takes the same form, with what `Recorded.h` describes.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

//===--- Types: what the file declared, which may be stale. `none` is undeclared. ---===//

class Onnx_Type<string name, string typeMnemonic> : TypeDef<Onnx_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def Onnx_TensorType : Onnx_Type<"Tensor", "tensor"> {
  let summary = "Each of `dims` is an integer, a name, or `unit` if the file gives neither";
  let parameters = (ins "int32_t":$elementCode, OptionalParameter<"::mlir::ArrayAttr">:$dims);
  let assemblyFormat = "`<` custom<DType>($elementCode) (`,` $dims^)? `>`";
}

def Onnx_NumberType : Onnx_Type<"Number", "number"> {
  let summary = "One of Python's numbers, which is on no device, with the formula of its value";
  let parameters = (ins "int32_t":$elementCode, "::mlir::StringAttr":$formula);
  let assemblyFormat = "`<` custom<DType>($elementCode) `,` $formula `>`";
}

def Onnx_SequenceType : Onnx_Type<"Sequence", "sequence"> {
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

def Onnx_OptionalType : Onnx_Type<"Optional", "optional"> {
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

def Onnx_MapType : Onnx_Type<"Map", "map"> {
  let parameters = (ins "int32_t":$keyCode, "::mlir::Type":$value);
  let assemblyFormat = "`<` custom<DType>($keyCode) `,` $value `>`";
}

//===--- Attributes ---===//

class Onnx_Attr<string name, string attrMnemonic> : AttrDef<Onnx_Dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

defvar OptionalString = OptionalParameter<"::mlir::StringAttr">;

def Onnx_TensorAttr : Onnx_Attr<"Tensor", "data"> {
  let summary = "A stored tensor. `proto` is its message, with large payloads left in the file";
  let parameters = (ins "int32_t":$elementCode, "::mlir::DenseI64ArrayAttr":$dims, "bool":$sparse,
                        OptionalString:$externalFile, "::mlir::StringAttr":$proto);
}

def Onnx_DeclarationAttr : Onnx_Attr<"Declaration", "decl"> {
  let summary = "An entry among a graph's inputs, outputs or value_info";
  let parameters = (ins OptionalString:$name, "::mlir::Type":$declared, OptionalString:$rest);
}

def Onnx_NodeAttr : Onnx_Attr<"Node", "attr"> {
  let summary = "An attribute of a node";
  let description = [{
    `kind` is the `AttributeProto.AttributeType`. The `value` of a graph is the index of the node's
    region that holds it. `reference` names the attribute of the enclosing function to stand in.
  }];
  let parameters = (ins OptionalString:$name, "int32_t":$kind,
                        OptionalParameter<"::mlir::Attribute">:$value, OptionalString:$reference,
                        OptionalString:$rest);
}

def Onnx_Declarations : TypedArrayAttrBase<Onnx_DeclarationAttr, "declarations">;
def Onnx_NodeAttrs : TypedArrayAttrBase<Onnx_NodeAttr, "node attributes">;

//===--- Operations ---===//

class Onnx_Op<string mnemonic, list<Trait> traits = []> : Op<Onnx_Dialect, mnemonic, traits>;

def Onnx_ModelOp : Onnx_Op<"model", [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "The main graph, followed by the local functions";
  let arguments = (ins OptionalAttr<StrAttr>:$rest);
  let regions = (region SizedRegion<1>:$contents);
  let assemblyFormat = "attr-dict-with-keyword $contents";
  let extraClassDeclaration = "GraphOp getGraph();";
}

def Onnx_GraphOp : Onnx_Op<"graph", [RegionKindInterface, HasOnlyGraphRegion, SingleBlock]> {
  let summary = "Nodes in the file's order, which need not be topological";
  let description = [{
    The block's arguments are the inputs that no initializer backs. A subgraph uses the values of
    the graphs around it directly.
  }];
  let arguments = (ins StrArrayAttr:$argNames, Onnx_Declarations:$inputs,
                       Onnx_Declarations:$outputs, Onnx_Declarations:$valueInfo,
                       OptionalAttr<StrAttr>:$rest);
  let regions = (region SizedRegion<1>:$contents);
  let assemblyFormat = "attr-dict-with-keyword $contents";
  let extraClassDeclaration = [{
    ::mlir::Block::BlockArgListType getArguments() { return getBody()->getArguments(); }
    ::mlir::OperandRange getYielded() { return getBody()->back().getOperands(); }
  }];
}

def Onnx_FunctionOp : Onnx_Op<"function", [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "A local function: one graph, and the defaults of its attributes";
  let arguments = (ins StrAttr:$opType, OptionalAttr<StrAttr>:$domain,
                       OptionalAttr<StrAttr>:$overload, Onnx_NodeAttrs:$defaults,
                       OptionalAttr<StrAttr>:$rest);
  let regions = (region SizedRegion<1>:$contents);
  let assemblyFormat = "$opType attr-dict-with-keyword $contents";
  let extraClassDeclaration = "GraphOp getGraph();";
}

def Onnx_NodeOp : Onnx_Op<"node", [NoTerminator, SingleBlock]> {
  let summary = "Any operator. Each region holds one subgraph, as for If, Loop and Scan";
  let description = [{
    `opset` is the version at which the model or function imports the domain, or 0 if it does not.
    Names are properties: each is unique, so interning them would cost a third of a run for nothing.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, StrAttr:$opType, OptionalAttr<StrAttr>:$domain,
                       I64Attr:$opset, OptionalAttr<StrAttr>:$overload,
                       StringProp:$nodeName, ArrayProp<StringProp>:$outputNames,
                       OptionalAttr<Onnx_NodeAttrs>:$attrs, OptionalAttr<StrAttr>:$rest);
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region VariadicRegion<SizedRegion<1>>:$subgraphs);
  let assemblyFormat = [{
    $opType $nodeName `(` $inputs `)` `to` $outputNames attr-dict
    `:` functional-type($inputs, $outputs) $subgraphs
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Empty for the default domain, however the file spells it.
    ::llvm::StringRef getCanonicalDomain();
    /// `Conv`, or `com.microsoft.Gelu` outside the default domain.
    std::string getQualifiedType();
    bool is(::llvm::StringRef type) { return getOpType() == type && getCanonicalDomain().empty(); }
    /// The node's name or, if it has none, that of its first output.
    ::llvm::StringRef getLabel();
    NodeAttr findAttr(::llvm::StringRef name);
    GraphOp getSubgraph(unsigned region);
    GraphOp findSubgraph(::llvm::StringRef attributeName);
  }];
}

def Onnx_ConstantOp : Onnx_Op<"constant"> {
  let summary = "An initializer";
  let arguments = (ins StrAttr:$tensorName, Onnx_TensorAttr:$value);
  let results = (outs AnyType:$output);
  let assemblyFormat = "$tensorName $value attr-dict `:` type($output)";
}

def Onnx_UndefinedOp : Onnx_Op<"undefined"> {
  let summary = "A name that nothing defines. The empty name is an optional input left out";
  let arguments = (ins StrAttr:$tensorName);
  let results = (outs AnyType:$output);
  let assemblyFormat = "$tensorName attr-dict `:` type($output)";
}

def Onnx_YieldOp : Onnx_Op<"yield", [Terminator, HasParent<"GraphOp">]> {
  let summary = "A graph's outputs";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
