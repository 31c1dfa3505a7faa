paddock_library(common_archive common_base PkgConfig::archive PkgConfig::zstd)
