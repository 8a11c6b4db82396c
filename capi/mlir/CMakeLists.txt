find_package(MLIR REQUIRED CONFIG)

# It links to no library of MLIR: the program that loads it supplies those symbols.
add_library(EveryfloatMLIR MODULE plugin.cpp)
set_target_properties(EveryfloatMLIR PROPERTIES PREFIX "" SUFFIX .so LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_features(EveryfloatMLIR PRIVATE cxx_std_17)
target_include_directories(EveryfloatMLIR SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_options(EveryfloatMLIR PRIVATE -fno-exceptions -fvisibility-inlines-hidden)
if(NOT LLVM_ENABLE_RTTI)
    target_compile_options(EveryfloatMLIR PRIVATE -fno-rtti)
endif()
if(NOT LLVM_ENABLE_ASSERTIONS)
    target_compile_definitions(EveryfloatMLIR PRIVATE NDEBUG)
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT EVERYFLOAT_CARGO_PROFILE STREQUAL dev)
    target_compile_options(EveryfloatMLIR PRIVATE -O2)
endif()

# It holds its own copy of the library, and exports none of that.
target_link_libraries(EveryfloatMLIR PRIVATE everyfloat::everyfloat_static)
if(APPLE)
    target_link_options(EveryfloatMLIR PRIVATE LINKER:-undefined,dynamic_lookup LINKER:-dead_strip)
else()
    target_link_options(EveryfloatMLIR PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
endif()

install(TARGETS EveryfloatMLIR LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
