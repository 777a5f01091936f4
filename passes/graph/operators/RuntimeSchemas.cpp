#include "passes/graph/operators/RuntimeSchemas.h"

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// For each domain: an operator's name, the most inputs and outputs that it has (`*` for any
/// number), and its attributes. Add one here only once the operator's rule allows for it.
// clang-format off
constexpr std::pair<llvm::StringRef, llvm::StringRef> runtimeForms[] = { // NOLINT(*-avoid-c-arrays)
{"", R"(
Affine 1 1 alpha beta;
Crop 1 1 border scale;
DynamicSlice 4 1;
ImageScaler 1 1 bias scale;
MeanVarianceNormalization 1 1 across_channels normalize_variance;
MemcpyFromHost 1 1;
MemcpyToHost 1 1;
ParametricSoftplus 1 1 alpha beta;
Scale 1 1 scale;
ScaledTanh 1 1 alpha beta;
SimplifiedLayerNormalization 2 2 axis epsilon stash_type;
)"},
{"com.microsoft", R"(
Attention 7 2 do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes
    rotary_embedding_dim scale unidirectional;
AttnLSTM 14 3 activation_alpha activation_beta activations clip direction hidden_size input_forget;
BeamSearch 12 3 decoder decoder_start_token_id early_stopping encoder eos_token_id init_decoder
    model_type no_repeat_ngram_size pad_token_id vocab_size;
BiasAdd 3 1;
BiasDropout 5 2 seed;
BiasGelu 2 1;
BiasSoftmax 2 1 axis is_inner_broadcast;
BiasSplitGelu 2 1;
BifurcationDetector 4 2 max_ngram_size min_ngram_size;
BitmaskBiasDropout 5 2 seed;
BitmaskDropout 3 2 seed;
BranchwiseRMSNorm 2 1 epsilon num_branches;
CDist 2 1 metric;
CausalConvWithState 4 3 activation channels_last dilation input_channel_offset input_channels ndim
    state_channels_last state_length state_update_capacity state_window;
ComplexMul 2 1;
ComplexMulConj 2 1;
ConvStateReplay 4 1;
ConvTransposeWithDynamicPads 4 1 auto_pad dilations group kernel_shape output_padding strides;
CropAndResize 4 1 extrapolation_value mode;
DecoderAttention 12 3 mask_filter_value num_heads;
DecoderMaskedMultiHeadAttention 11 4 mask_filter_value num_heads output_qk past_present_share_buffer
    scale;
DecoderMaskedSelfAttention 9 2 do_rotary mask_filter_value num_heads past_present_share_buffer
    scale;
DequantizeBFP 3 1 bfp_type block_dim dtype;
DequantizeLinear 3 1 axis;
DequantizeWithOrder 2 1 order_input order_output to;
DynamicQuantizeLSTM 12 3 activation_alpha activation_beta activations clip direction hidden_size
    input_forget;
DynamicQuantizeMatMul 5 1;
DynamicSparseAttention 20 4 attention_mode auxiliary_kv_shared do_rotary is_causal kv_num_heads
    local_window_size num_heads output_bf16 qk_norm_epsilon rotary_interleaved rotary_offset scale
    selected_kv_source smooth_softmax;
DynamicTimeWarping 1 1;
EmbedLayerNormalization 9 3 epsilon mask_index_type;
EngramGate 6 2 epsilon;
ExpandDims 2 1;
FastGelu 2 1;
FusedConv 4 1 activation activation_params auto_pad dilations group kernel_shape pads strides;
FusedGemm 3 1 activation activation_alpha activation_beta activation_gamma alpha beta transA transB;
FusedMatMul 2 1 alpha transA transB transBatchA transBatchB;
FusedMatMulActivation 2 1 activation activation_alpha activation_axis activation_beta
    activation_gamma alpha transA transB transBatchA transBatchB;
GatedAdd 4 1;
GatedDeltaNet 11 3 beta_activation chunk_size gate_activation gate_lower_bound qk_l2_norm scale
    state_update_capacity update_rule;
GatedDeltaNetStateReplay 4 1;
GatedRMSNorm 3 1 activation epsilon;
GatedRelativePositionBias 7 1 num_heads;
GatherBlockQuantized 4 1 bits block_size gather_axis quantize_axis;
GatherND 2 1;
GatherPacked 2 1 K output_dtype packed_type;
Gelu 1 1;
GemmFastGelu 3 1;
GemmFloat8 6 1 activation alpha beta dtype transA transB;
GemmaRotaryEmbedding 5 2;
GreedySearch 7 1 decoder decoder_start_token_id encoder eos_token_id init_decoder model_type
    no_repeat_ngram_size pad_token_id vocab_size;
GridSample 2 1 align_corners mode padding_mode;
GroupNorm 3 1 activation channels_last epsilon groups;
GroupQueryAttention 17 4 causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width
    kv_num_heads local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output
    rotary_interleaved scale sliding_window_cache smooth_softmax softcap v_quant_type;
HyperConnectionLowRankMix 7 3 epsilon gate_div gate_mul num_branches reduction_scale silu_alpha;
HyperConnectionPostMix 4 1 num_branches;
HyperConnectionPreMix 2 1 num_branches reduction_scale;
Inverse 1 1;
Irfft 1 1 normalized onesided signal_ndim;
IsAllFinite * 1 isinf_only isnan_only;
LinearAttention 6 2 chunk_size kv_num_heads q_num_heads scale state_window update_rule;
LinearAttentionGate 4 2;
LongformerAttention 7 1 num_heads window;
MRotaryEmbedding 4 1 interleaved is_packed_batching mrope_layout mrope_section num_heads
    rotary_embedding_dim scale;
Mamba2Verify 10 5 d_state epsilon head_dim heads n_groups time_step_min;
MatMulBlockQuantizedFp4Weight 6 1 block_size;
MatMulBlockQuantizedFp8Weight 5 1 block_size;
MatMulBnb4 3 1 K N block_size quant_type training_mode transB;
MatMulFpQ4 3 1 blk_quant_type;
MatMulInteger16 2 1;
MatMulIntegerToFloat 7 1;
MatMulNBits 6 1 K N accuracy_level bits block_size weight_prepacked;
MatMulNBitsMlp 9 2 K N accuracy_level activation bits block_size epsilon;
MatMulNBitsQLoRA 7 1 K N accuracy_level bits block_size lora_bits lora_block_size;
MatMulNBitsQkv 12 4 K Nkv Nq accuracy_level bits block_size epsilon;
MatMulPacked 3 1 K N activation_type packed_type;
MaxpoolWithMask 2 1 auto_pad kernel_shape pads storage_order strides;
MoE 8 1 activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion
    swiglu_limit swiglu_limit_after_activation use_sparse_mixer;
MoEGroupRouter 3 3 group_topk n_group router_sentinel top_k topk_group;
MoEPacked 6 1 activation_type down_type gate_type k normalize_routing_weights routed_scaling_factor
    routing_epsilon up_type;
MulInteger 4 1;
MultiHeadAttention 10 4 mask_filter_value num_heads scale unidirectional;
MurmurHash3 1 1 positive seed;
NGramHashMapping 7 2 max_ngram_size n_head_per_ngram pad_id reset_on_eos;
NGramRepeatBlock 2 1 ngram_size;
NhwcConv 3 1 auto_pad dilations group kernel_shape pads strides;
NhwcFusedConv 4 1 activation activation_params auto_pad dilations group kernel_shape pads strides;
NhwcMaxPool 1 1 auto_pad ceil_mode dilations kernel_shape pads strides;
PackedAttention 6 1 num_heads qkv_hidden_sizes scale;
PackedMultiHeadAttention 7 1 mask_filter_value num_heads scale;
PackedSparseAttentionIndexer 22 9 compress_ratio epsilon head_weight_scale index_topk
    indexshare_state_policy max_output_entries policy_mode scale state_capacity
    state_update_capacity token_budget;
PackedSparseAttentionIndexerMerge 7 3 max_output_entries policy_mode;
Pad 3 1 mode;
PagedAttention 17 3 do_rotary is_causal k_cache_dtype k_quant_type kv_cache_layout kv_num_heads
    local_window_size num_heads qk_norm_epsilon rotary_interleaved rotary_offset scale softcap
    v_cache_dtype v_head_size v_quant_type;
QAttention 9 2 do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional;
QEmbedLayerNormalization 18 2 epsilon;
QGemm 9 1 alpha transA transB;
QLinearAdd 8 1;
QLinearAveragePool 5 1 auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides;
QLinearConcat * 1 axis;
QLinearConv 9 1 auto_pad channels_last dilations group kernel_shape pads strides;
QLinearGlobalAveragePool 5 1 channels_last;
QLinearLeakyRelu 5 1 alpha;
QLinearMul 8 1;
QLinearReduceMean 5 1 axes keepdims;
QLinearSigmoid 5 1;
QLinearSoftmax 5 1 axis opset;
QLinearWhere 9 1;
QMoE 21 1 accuracy_level activation_alpha activation_beta activation_type block_size
    expert_weight_bits fc1_expert_weight_bits fc2_expert_weight_bits fc3_expert_weight_bits k
    normalize_routing_weights quant_type swiglu_fusion swiglu_limit swiglu_limit_after_activation
    use_sparse_mixer weights_prepacked;
QOrderedAttention 20 1 num_heads order_input order_output order_weight qkv_hidden_sizes
    unidirectional;
QOrderedGelu 3 1 order_X order_Y;
QOrderedLayerNormalization 5 1 axis epsilon order_X order_Y;
QOrderedLongformerAttention 14 1 num_heads order_global_weight order_input order_output order_weight
    window;
QOrderedMatMul 8 1 order_A order_B order_Y;
QuantizeBFP 1 3 bfp_type block_dim;
QuantizeLinear 3 1 axis;
QuantizeWithOrder 2 1 order_input order_output;
QuickGelu 1 1 alpha;
RMSNormRotary 6 2 epsilon flatten_batch input_start input_width output_fp16 rotary_embedding_dim
    use_fp32_arithmetic;
Range 3 1;
ReduceSumInteger 1 1 axes keepdims;
RelativePositionBias 3 1 is_bidirectional max_distance;
RemovePadding 2 4;
RestorePadding 2 1;
Rfft 1 1 normalized onesided signal_ndim;
RotaryEmbedding 4 1 interleaved is_packed_batching num_heads rotary_embedding_dim scale;
RouterGateUpProj 2 2 activation activation_alpha activation_beta limit router_size;
SampleOp 1 1;
Sampling 9 2 custom decoder decoder_start_token_id encoder eos_token_id filter_value init_decoder
    min_tokens_to_keep model_type no_repeat_ngram_size pad_token_id presence_penalty temperature
    top_p vocab_size;
ScaledSiLU 2 1 alpha;
SkipGroupNorm 5 2 activation channels_last epsilon groups;
SkipLayerNormalization 5 4 epsilon;
SkipSimplifiedLayerNormalization 4 4 epsilon;
SparseAttention 11 3 do_rotary kv_num_heads num_heads rotary_interleaved scale sparse_block_size;
SparseAttentionIndexer 14 3 compress_ratio epsilon head_weight_scale index_topk policy_mode scale
    token_budget;
SparsePagedAttention 22 3 attention_mode auxiliary_cache_layout auxiliary_kv_shared do_rotary
    is_causal k_quant_type kv_num_heads local_window_size num_heads qk_norm_epsilon
    rotary_interleaved rotary_offset scale selected_kv_source softcap v_quant_type;
SparseToDenseMatMul 2 1 alpha transA transB;
SpeculativePrefixCommit 7 3 head_rows;
SwiGLU 2 1 activation_alpha activation_beta limit round_activation;
Tokenizer 1 1 mark mincharnum pad_value separators tokenexp;
TorchEmbedding 4 1;
TransposeMatMul 2 1 alpha transA transB;
Trilu 2 1 upper;
UnfoldTensor 1 1 dim size step;
Unique 1 3;
VarlenCausalConvWithState 8 3 activation delta_offset dilation group_size state_update_capacity;
VarlenNGramHashMapping 10 4 max_ngram_size n_head_per_ngram pad_id reset_on_eos
    state_update_capacity;
WhisperBeamSearch 15 5 beginning_timestamp_token_id decoder decoder_output_cross_qk
    decoder_start_token_id early_stopping encoder eos_token_id init_decoder model_type
    no_repeat_ngram_size no_speech_token_id no_timestamps_token_id pad_token_id start_of_lm_token_id
    transcribe_token_id translate_token_id vocab_size;
WordConvEmbedding 4 1 char_embedding_size conv_window_size embedding_size;
)"},
{"com.microsoft.extensions", R"(
DecodeImage 1 1 color_space;
EncodeImage 1 1 format;
)"},
{"com.microsoft.nchwc", R"(
AveragePool 1 1 auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides;
Conv 4 1 activation activation_params auto_pad dilations group kernel_shape pads strides;
GlobalAveragePool 1 1;
GlobalMaxPool 1 1;
MaxPool 1 1 auto_pad ceil_mode dilations kernel_shape pads storage_order strides;
ReorderInput 1 1 channels_last;
ReorderOutput 1 1 channels channels_last;
Upsample 1 1 coordinate_transformation_mode mode scales;
)"},
};
// clang-format on

llvm::StringMap<RuntimeSchema> readRuntimeForms() {
  llvm::StringMap<RuntimeSchema> schemas;
  for (auto [domain, entries] : runtimeForms)
    for (llvm::StringRef entry : llvm::split(entries.rtrim(";\n"), ';')) {
      llvm::SmallVector<llvm::StringRef> words;
      llvm::SplitString(entry, words);
      RuntimeSchema &schema = schemas[qualifiedName(domain, words[0])];
      llvm::to_integer(words[1], schema.maxInputs);
      llvm::to_integer(words[2], schema.maxOutputs);
      schema.attributes.assign(words.begin() + 3, words.end());
    }
  return schemas;
}

} // namespace

const RuntimeSchema *findRuntimeSchema(llvm::StringRef name) {
  static const llvm::StringMap<RuntimeSchema> schemas = readRuntimeForms();
  const auto found = schemas.find(name);
  return found == schemas.end() ? nullptr : &found->second;
}

} // namespace tidy
