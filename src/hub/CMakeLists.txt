find_package(CURL 7.68 REQUIRED)
if(WIN32)
  # A static libcurl needs the last two.
  set(system_libraries bcrypt crypt32 ws2_32)
else()
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  set(system_libraries OpenSSL::Crypto)
endif()

mortar_add_library(mortar_hub hub
  digest.cpp download.cpp fetch.cpp file_lock.cpp http.cpp hub_cache.cpp settings.cpp
  source.cpp url.cpp)
target_sources(mortar_hub PRIVATE ${support_if_shared})
target_compile_definitions(mortar_hub PRIVATE "MORTAR_USER_AGENT=\"mortar/${PROJECT_VERSION}\"")
target_link_libraries(mortar_hub PUBLIC mortar PRIVATE CURL::libcurl ${system_libraries})
