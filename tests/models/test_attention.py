import pytest
import torch

from stepsmith.models.attention import CPU_TILE, causal_attention


@pytest.mark.parametrize("key_heads", [1, 2, 6])
@pytest.mark.parametrize("tokens", [CPU_TILE + 1, 3 * CPU_TILE])
def test_a_long_row_scored_in_bf16_attends_as_it_does_in_fp32(key_heads, tokens):
    torch.manual_seed(0)
    query, key, value = (torch.randn(tokens, heads, 16).transpose(0, 1) / 2 for heads in (6, key_heads, key_heads))
    with torch.inference_mode():
        found = causal_attention(query.bfloat16(), key.bfloat16(), value.bfloat16())
    torch.testing.assert_close(found.float(), causal_attention(query, key, value), atol=0.01, rtol=0.01)
