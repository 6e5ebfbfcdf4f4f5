#include "core/backend/cpu_backend.hpp"

namespace freshet {

std::vector<bool> CpuBackend::verify_pss(std::span<const PssJob>) { throw Error("not built yet"); }
std::vector<Bytes> CpuBackend::encrypt_oaep(std::span<const OaepJob>) { throw Error("not built yet"); }
std::vector<Bytes> CpuBackend::mod_exp(std::span<const ModExpJob>) { throw Error("not built yet"); }

}  // namespace freshet
