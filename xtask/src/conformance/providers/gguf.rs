//! Rewriting SmolLM2's published weights in llama.cpp's file format.
//!
//! llama.cpp's own converter is not in its package, and needs PyTorch.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

const ALIGNMENT: usize = 32;
/// GGUF's tags for metadata values.
const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
/// Its tags for tensors.
const TENSOR_F32: u32 = 0;
const TENSOR_BF16: u32 = 30;

const TENSOR_NAMES: [(&str, &str); 12] = [
    ("model.layers", "blk"),
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: u32,
    max_position_embeddings: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_attention_heads: u32,
    num_key_value_heads: u32,
    bos_token_id: u32,
    eos_token_id: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
}

#[derive(Deserialize)]
struct Tokenizer {
    /// The control tokens, which come first in the vocabulary.
    added_tokens: Vec<Value>,
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: BTreeMap<String, u32>,
    merges: Vec<String>,
}

#[derive(Deserialize)]
struct Tensor {
    shape: Vec<usize>,
    data_offsets: (usize, usize),
}

pub fn convert(folder: &Path, output: &Path) -> Result<()> {
    let config: Config = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
    let tokenizer: Tokenizer = serde_json::from_slice(&fs::read(folder.join("tokenizer.json"))?)?;
    let file = fs::read(folder.join("model.safetensors"))?;
    let (length, rest) = file.split_first_chunk().context("the weights are empty")?;
    let (index, weights) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut index: BTreeMap<String, Value> = serde_json::from_slice(index)?;
    index.remove("__metadata__");

    let metadata = metadata(&config, &tokenizer);
    let mut head = [*b"GGUF", 3_u32.to_le_bytes()].concat();
    head.extend([size(index.len()), size(metadata.len()), metadata.concat()].concat());
    let mut data = Vec::new();
    for (name, tensor) in index {
        let Tensor { shape, data_offsets: (start, end) } = serde_json::from_value(tensor)?;
        let name = TENSOR_NAMES.iter().fold(name, |name, (old, new)| name.replace(old, new));
        let (kind, values) = match shape[..] {
            // Norms must be F32, of which BF16 is the upper half.
            [_] => (
                TENSOR_F32,
                weights[start..end].chunks(2).flat_map(|it| [0, 0, it[0], it[1]]).collect(),
            ),
            _ if name.contains("attn_q") || name.contains("attn_k") => {
                (TENSOR_BF16, interleave(&weights[start..end], &config))
            }
            _ => (TENSOR_BF16, weights[start..end].to_vec()),
        };
        head.extend(string(&name));
        head.extend((shape.len() as u32).to_le_bytes());
        head.extend(shape.into_iter().rev().flat_map(size));
        head.extend(kind.to_le_bytes());
        head.extend(size(data.len()));
        data.extend_from_slice(&values);
        data.resize(data.len().next_multiple_of(ALIGNMENT), 0);
    }
    head.resize(head.len().next_multiple_of(ALIGNMENT), 0);
    head.append(&mut data);
    Ok(fs::write(output, head)?)
}

fn metadata(config: &Config, Tokenizer { added_tokens, model }: &Tokenizer) -> Vec<Vec<u8>> {
    let entry = |key: &str, kind: u32, value: &[u8]| {
        [&string(key), &kind.to_le_bytes()[..], value].concat()
    };
    let list = |key: &str, kind: u32, items: Vec<Vec<u8>>| {
        entry(
            key,
            ARRAY,
            &[kind.to_le_bytes().to_vec(), size(items.len()), items.concat()].concat(),
        )
    };
    let tokens: BTreeMap<_, _> =
        model.vocab.iter().map(|(token, id)| (id, string(token))).collect();
    let (normal, control) = (1_i32, 3);
    let kinds = (0..tokens.len()).map(|id| if id < added_tokens.len() { control } else { normal });
    let mut entries = vec![
        entry("general.architecture", STRING, &string("llama")),
        entry("tokenizer.ggml.model", STRING, &string("gpt2")),
        entry("tokenizer.ggml.pre", STRING, &string("smollm")),
        entry("llama.attention.layer_norm_rms_epsilon", F32, &config.rms_norm_eps.to_le_bytes()),
        entry("llama.rope.freq_base", F32, &config.rope_theta.to_le_bytes()),
        list(
            "tokenizer.ggml.token_type",
            I32,
            kinds.map(|kind| kind.to_le_bytes().into()).collect(),
        ),
        list("tokenizer.ggml.tokens", STRING, tokens.into_values().collect()),
        list("tokenizer.ggml.merges", STRING, model.merges.iter().map(|it| string(it)).collect()),
    ];
    let counts = [
        ("llama.block_count", config.num_hidden_layers),
        ("llama.context_length", config.max_position_embeddings),
        ("llama.embedding_length", config.hidden_size),
        ("llama.feed_forward_length", config.intermediate_size),
        ("llama.attention.head_count", config.num_attention_heads),
        ("llama.attention.head_count_kv", config.num_key_value_heads),
        ("tokenizer.ggml.bos_token_id", config.bos_token_id),
        ("tokenizer.ggml.eos_token_id", config.eos_token_id),
    ];
    entries.extend(counts.map(|(key, count)| entry(key, U32, &count.to_le_bytes())));
    entries
}

/// llama.cpp rotates neighbouring rows of a head, where the published weights pair its two halves.
fn interleave(weights: &[u8], config: &Config) -> Vec<u8> {
    let row = config.hidden_size as usize * 2;
    let half = row * (config.hidden_size / config.num_attention_heads) as usize / 2;
    let pairs = weights
        .chunks(2 * half)
        .flat_map(|head| head[..half].chunks(row).zip(head[half..].chunks(row)));
    pairs.flat_map(<[&[u8]; 2]>::from).collect::<Vec<_>>().concat()
}

fn size(count: usize) -> Vec<u8> {
    (count as u64).to_le_bytes().into()
}

fn string(text: &str) -> Vec<u8> {
    [size(text.len()), text.into()].concat()
}
