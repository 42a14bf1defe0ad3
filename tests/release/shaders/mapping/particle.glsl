struct Particle {
    vec3 position;
    float mass;
    vec2 velocity;
};
