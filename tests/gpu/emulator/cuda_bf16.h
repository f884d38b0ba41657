/* bfloat16: the upper half of a float, rounded to the nearest with ties to even. */
#pragma once

#include <cstdint>
#include <cstring>

struct __nv_bfloat16 {
    uint16_t bits;

    __nv_bfloat16() = default;

    explicit __nv_bfloat16(float value) {
        uint32_t wide;
        memcpy(&wide, &value, sizeof wide);
        bits = (uint16_t)((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
    }

    explicit operator float() const {
        uint32_t wide = (uint32_t)bits << 16;
        float value;
        memcpy(&value, &wide, sizeof value);
        return value;
    }
};
